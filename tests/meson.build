subdir('unit')
subdir('api')
