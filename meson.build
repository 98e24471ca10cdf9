project(
  'rarefit',
  'c', 'cpp', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'cpp_std=c++17'],
)

py = import('python').find_installation(pure: false)

subdir('src/rarefit/_kernels')

install_subdir(
  'src/rarefit',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_directories: ['_kernels/simd'],
  exclude_files: kernel_sources + ['_kernels/meson.build'],
)
