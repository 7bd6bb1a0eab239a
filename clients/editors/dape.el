(require 'dape)
(add-to-list 'dape-configs
             '(moonstep modes (lua-mode lua-ts-mode) ensure dape-ensure-command
                        command "moonstep-cli" command-args ("adapter")
                        :request "launch" :program dape-buffer-default :cwd dape-cwd))
