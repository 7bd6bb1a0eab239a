-- `goto` leaves blocks and closes their variables, and never enters a local's scope.
local expect = require("expect")
local same, results, refused = expect.same, expect.results, expect.refused

local closures, count = {}, 0
::again::
do
    local own = count
    closures[#closures + 1] = function() return own end
    count = count + 1
    if count < 3 then
        goto again
    end
end
results(closures[1](), closures[2](), closures[3]()).are(0, 1, 2)

local odd = {}
for number = 1, 5 do
    if number % 2 == 0 then
        goto continue
    end
    local kept = number
    odd[#odd + 1] = kept
    ::continue::
end
same(odd, { 1, 3, 5 })

refused("goto nowhere", "no visible label 'nowhere'")
refused("goto past; local x; ::past:: print(x)", "jumps into the scope of local 'x'")
refused("::twice:: ::twice::", "label 'twice' already defined")
refused("break", "break outside loop")
