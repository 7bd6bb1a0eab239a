subdir('api')
