project(
  'photoalign',
  'c',
  'cython',
  version: '0.1.0',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

# GCC for Windows spills AVX registers to a stack that it has aligned to 16 bytes only. This has
# the assembler turn each aligned move into an unaligned one.
on_windows = host_machine.system() in ['windows', 'cygwin']
if on_windows and host_machine.cpu_family() == 'x86_64' and meson.get_compiler('c').get_id() == 'gcc'
  add_project_arguments('-Wa,-muse-unaligned-vector-move', language: 'c')
endif

py = import('python').find_installation(pure: false)
package_dir = py.get_install_dir() / 'photoalign'
headers = include_directories('include', 'src/kernels')

subdir('src/kernels')
subdir('src/photoalign/_core')

install_subdir('python/photoalign', install_dir: py.get_install_dir())
install_data(
  'include/photoalign.h',
  'include/photoalign.pxd',
  install_dir: package_dir / 'include',
)
