project(
  'rarefit',
  'c', 'cpp', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'cpp_std=c++17'],
)

cpp = meson.get_compiler('cpp')
if cpp.get_argument_syntax() == 'msvc'
  error(
    'rarefit cannot be built with', cpp.get_id() + ': its kernels are written for GCC and Clang.',
    'Install MinGW-w64 with GCC 12 or later, put its bin folder on PATH,',
    'set CC=gcc and CXX=g++, and try again.',
  )
endif

if host_machine.system() == 'windows'
  # Python does not search PATH for DLLs, so the compiler's own libraries go into each module.
  add_project_link_arguments('-static', language: 'cpp')
  # In strict C++, MinGW's <cmath> hides M_LN2 and its kin.
  add_project_arguments('-D_USE_MATH_DEFINES', language: 'cpp')
endif

py = import('python').find_installation(pure: false)

subdir('src/rarefit/_kernels')

install_subdir(
  'src/rarefit',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_kernels/simd'],
  exclude_files: kernel_sources + ['_kernels/meson.build'],
)
