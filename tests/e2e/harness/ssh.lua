-- Starts an sshd for one test. Gives the `via` that reaches it, and the far side's home folder.
-- `path` is the far side's PATH, which by default has moonstep-cli.
return function(t, path)
    local home = t.scratch .. "/far home"
    path = path or t.build .. "/clients:" .. os.getenv("PATH")
    local server = t:spawn({ "lua5.4", t.root .. "/tests/e2e/fixtures/sshd.lua", home, path })
    local answer = server.stdout:expect("(.-)\n")
    if answer ~= "ready" then
        t:skip(answer)
    end
    return ("ssh -F '%s/config' far"):format(home), home
end
