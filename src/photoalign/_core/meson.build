fs = import('fs')
cython = meson.get_compiler('cython')
cython_args = [
  '-I' + meson.project_source_root() / 'src',
  '--shared=photoalign._core._cyutility',
  '-Xboundscheck=False,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False',
]

# Cython's memoryview support is compiled once, not into every module.
py.extension_module(
  '_cyutility',
  custom_target(
    output: '_cyutility.c',
    command: [cython.cmd_array(), '-3', '--generate-shared=@OUTPUT@'],
  ),
  override_options: ['optimization=2'],
  install: true,
  subdir: 'photoalign/_core',
)

modules = [
  'align',
  'batch',
  'decide',
  'factor',
  'kernels',
  'patch_snapshot',
  'prepare',
  'ransac',
  'refine',
  'shadows',
  'snapshot',
  'solver',
  'support_snapshot',
  'synthesis',
]
subdir('anomaly')
subdir('detection')
subdir('features')
subdir('imgproc')
subdir('interface')
subdir('pose')
subdir('proposals')
subdir('recognition')
subdir('registration')
subdir('retrieval')
subdir('runtime')
subdir('segment')
subdir('stereo')
subdir('views')

foreach path : modules
  name = fs.name(path)
  py.extension_module(
    name,
    path + '.pyx',
    cython_args: cython_args,
    c_args: ['-fno-math-errno', '-Wno-unused-function'],
    include_directories: headers,
    dependencies: name == 'kernels' ? [kernels] : [],
    install: true,
    subdir: fs.parent('photoalign/_core' / path),
  )
endforeach
