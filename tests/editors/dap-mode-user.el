;;; Debugs shop.lua as a user of dap-mode would, and prints what it sees. -*- lexical-binding: t -*-
;;; With a port on the command line it attaches, and otherwise it launches.

(require 'dap-ui)

(defun await (predicate)
  (while (not (funcall predicate))
    (accept-process-output nil 0.05)))

(defun await-stop (mark)
  (await (lambda ()
           (and (dap--debug-session-active-frame (dap--cur-session))
                (string-suffix-p mark (string-trim (thing-at-point 'line)))))))

(defun show (expression)
  (let* ((session (dap--cur-session))
         (frame (gethash "id" (dap--debug-session-active-frame session)))
         (body (dap-request session "evaluate" :expression expression :frameId frame)))
    (princ (format "%s is %s\n" expression (gethash "result" body)))))

(let* ((port (pop command-line-args-left))
       (name (if port "Moonstep: port 4711" "Moonstep: this file"))
       (template (copy-tree (cdr (assoc name dap-debug-template-configurations)))))
  (find-file "shop.lua")
  (search-forward "@cash")
  (dap-breakpoint-add)
  (dap-debug (if port (plist-put template :port (string-to-number port)) template))
  (await-stop "@cash")
  (show "due")
  (call-interactively #'dap-next)
  (await-stop "@sales")
  (show "shop.till.cash")
  (dap-breakpoint-delete-all)
  (call-interactively #'dap-continue)
  (await (lambda () (not (dap--session-running (dap--cur-session)))))
  (with-current-buffer (dap--debug-session-output-buffer (dap--cur-session))
    (princ (buffer-string))))
