project('app', 'c')
cuda = dependency('cuda', modules: ['cudart', 'nvrtc'], static: false)
executable('app', 'app.c', dependencies: cuda)
executable('jit', 'jit.c', dependencies: cuda)
