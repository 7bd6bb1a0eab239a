-- Opens the crash file of shop.lua, and goes back to the cause.

local step = require("show")

step("The program is gone. Open its crash file.", "session = client.open(path)")
step(nil, "session.stop.name, session.stop.line, session.stop.text")
step("Watch the bad value.", 'point = session:watch("order.price")')
step("Reverse to the line that wrote it.", "stop = session:reverse_continue()")
step(nil, "stop.name, stop.line, stop.text")
step("That coupon has a misspelt field.", 'session:evaluate("coupon.code, coupon.prize")')
step(nil, "session:close()")
