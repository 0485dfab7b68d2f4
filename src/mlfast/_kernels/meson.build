instruction_sets = {}
if cc.get_argument_syntax() == 'gcc' and host_machine.endian() == 'little'
  if host_machine.cpu_family() == 'x86_64'
    avx2 = ['-mavx2', '-mbmi', '-mbmi2', '-mf16c', '-mpopcnt']
    avx512 = [
      '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vbmi2', '-mavx512vpopcntdq',
    ]
    instruction_sets = {'avx2': avx2, 'avx512': avx2 + avx512}
  elif host_machine.cpu_family() == 'aarch64'
    instruction_sets = {'neon': []}
  endif
endif

primitives = []
available_args = []
foreach name, flags : instruction_sets
  source = files('simd' / name + '.c')
  # The whole file is tried: a compiler may know the flags and still lack an intrinsic.
  if cc.compiles(
    source, args: flags + ['-std=c11', '-Werror=implicit-function-declaration'], name: name,
  )
    primitives += static_library(name, source, c_args: flags)
    available_args += '-DMLF_HAVE_' + name.to_upper()
  else
    warning(
      '@0@ @1@ cannot build the @2@ kernels, so they are left out.'.format(
        cc.get_id(), cc.version(), name,
      ),
      'Results are the same; a newer compiler may give a faster build.',
    )
  endif
endforeach
primitives += static_library(
  'portable', 'simd/portable.c', 'simd/available.c', c_args: available_args,
)

# One copy of Cython's memoryview code for all kernels: a quicker build and a quicker import.
runtime = custom_target(
  output: '_runtime.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared', '@OUTPUT@'],
)
py.extension_module('_runtime', runtime, install: true, subdir: 'mlfast/_kernels')

foreach kernel : [
  'ancestors', 'bits', 'curves', 'cuts', 'diagnosis', 'dispatch', 'folds', 'grouped', 'histograms',
  'influence', 'label_sets', 'layout', 'lists', 'macro_f', 'platt', 'probabilities', 'radix',
  'ranking', 'ranks', 'rates', 'regroup', 'resample', 'retrieval', 'row_curves', 'scan',
  'selection', 'summaries', 'sums',
]
  py.extension_module(
    kernel,
    kernel + '.pyx',
    cython_args: ['--shared=mlfast._kernels._runtime'],
    include_directories: 'simd',
    link_with: kernel == 'dispatch' ? primitives : [],
    install: true,
    subdir: 'mlfast/_kernels',
  )
  py.install_sources(kernel + '.pyi', subdir: 'mlfast/_kernels')
endforeach
py.install_sources('__init__.py', subdir: 'mlfast/_kernels')

# Where C++ has no parser for doubles, Python's takes its place: as exact, but slower.
has_from_chars = add_languages('cpp', native: false, required: false) and meson.get_compiler(
  'cpp',
).links(
  files('parse_double.cpp'),
  args: ['-std=c++17', '-DMLF_PROBE'],
  name: 'std::from_chars for double',
)
foreach kernel : ['sparse_text', 'table_text']
  py.extension_module(
    kernel,
    [kernel + '.pyx'] + (has_from_chars ? ['parse_double.cpp'] : []),
    cython_args: ['--shared=mlfast._kernels._runtime'],
    c_args: has_from_chars ? ['-DMLF_HAVE_FROM_CHARS'] : [],
    cpp_args: ['-std=c++17'],
    install: true,
    subdir: 'mlfast/_kernels',
  )
  py.install_sources(kernel + '.pyi', subdir: 'mlfast/_kernels')
endforeach
