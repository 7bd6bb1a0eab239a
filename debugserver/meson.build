subdir('network')
