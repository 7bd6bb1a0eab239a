local count = 0

function _G.on_line(line)
    count = count + 1
    print(count, line:upper()) -- @reply
end
