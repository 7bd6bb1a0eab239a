foreach page : ['moonstep.1', 'moonstep-cli.1']
  install_man(configure_file(
    input: page,
    output: page,
    configuration: {'VERSION': meson.project_version()},
  ))
endforeach
