py.install_sources('__init__.py', subdir: 'mlfast/_kernels')
