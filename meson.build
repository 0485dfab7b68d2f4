project(
  'mlfast', 'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

# A fused multiply-add rounds differently, and every instruction set must give the same bits.
add_project_arguments(cc.get_supported_arguments('-ffp-contract=off'), language: 'c')
# Nothing reads the floating-point flags, and saying so lets loops with a choice in them vectorise.
add_project_arguments(cc.get_supported_arguments('-fno-trapping-math'), language: 'c')
add_project_arguments(
  '-Xboundscheck=False',
  '-Xwraparound=False',
  '-Xinitializedcheck=False',
  '-Xcdivision=True',
  '-Xlanguage_level=3',
  language: 'cython',
)

install_subdir('src/mlfast', install_dir: py.get_install_dir(), exclude_directories: ['_kernels'])
subdir('src/mlfast/_kernels')
