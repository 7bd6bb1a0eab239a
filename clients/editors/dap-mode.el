(require 'dap-mode)
(dap-register-debug-provider "moonstep"
  (lambda (configuration) (plist-put configuration :dap-server-path '("moonstep-cli" "adapter"))))
(dap-register-debug-template "Moonstep: this file"
  (list :type "moonstep" :request "launch" :program "${file}"))
(dap-register-debug-template "Moonstep: port 4711"
  (list :type "moonstep" :request "attach" :port 4711))
