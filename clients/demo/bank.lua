-- The program that the demonstration debugs.

---@param owner string
---@param balance integer
---@return fun(amount: integer): string
local function open_account(owner, balance)
    return function(amount)
        local allowed = amount <= balance
        if not allowed then
            return ("%s cannot take %d out of %d"):format(owner, amount, balance) -- refusal
        end
        balance = balance - amount
        return ("%s takes %d and has %d left"):format(owner, amount, balance)
    end
end

local withdraw = open_account("savings", 100)
for _, amount in ipairs({ 30, 50, 40, 40 }) do
    local report = withdraw(amount)
    print(report)
end
