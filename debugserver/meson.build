subdir('network')
subdir('sources')
