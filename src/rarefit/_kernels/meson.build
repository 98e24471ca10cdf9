# One source, compiled for each instruction set; isa.pyx picks among them at import.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512vl', '-mavx512dq', '-mavx512bw', '-mfma'],
  }
endif

primitives = []
foreach name, flags : instruction_sets
  if flags != [] and host_machine.system() == 'windows' and cpp.get_id() == 'gcc'
    # There GCC spills AVX registers with aligned moves, to a stack that it does not align for them.
    flags += '-Wa,-muse-unaligned-vector-move'
  endif
  primitives += static_library(
    name,
    'simd/primitives.cpp',
    cpp_args: flags + ['-DTABLE=' + name, '-ffp-contract=fast', '-Wall', '-Wextra', '-Wno-psabi'],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())', check: true
).stdout().strip()

# Cython's memoryview code takes longer to compile than most kernels, so they share one copy.
cython = meson.get_compiler('cython').cmd_array()
py.extension_module(
  'cython_shared',
  custom_target(
    output: 'cython_shared.cpp',
    command: [cython, '-3', '--cplus', '--generate-shared', '@OUTPUT@'],
  ),
  subdir: 'rarefit/_kernels',
  install: true,
)

kernel_sources = ['_kernels/hashing.pxd', '_kernels/builtins.pxd']
foreach name : [
  'isa', 'view', 'tiles', 'linear', 'gram', 'quasi_newton', 'survey', 'fences', 'draw', 'hinges',
  'terms', 'coordinates', 'points', 'neighbours', 'votes', 'relevance', 'confidence',
  'bins', 'forest', 'residuals', 'histograms', 'splits', 'grower', 'booster', 'attribution',
]
  kernel_sources += ['_kernels' / name + '.pyx', '_kernels' / name + '.pxd']
  py.extension_module(
    name,
    name + '.pyx',
    cython_args: [
      '-Xboundscheck=False', '-Xwraparound=False', '-Xinitializedcheck=False', '-Xcdivision=True',
      '--shared', 'rarefit._kernels.cython_shared',
    ],
    cpp_args: [
      '-isystem', numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
      '-fno-trapping-math',  # lets loops with a comparison vectorise; no result changes
      '-funroll-loops',
    ],
    link_with: name == 'isa' ? primitives : [],
    override_options: ['cython_language=cpp'],
    subdir: 'rarefit/_kernels',
    install: true,
  )
endforeach
