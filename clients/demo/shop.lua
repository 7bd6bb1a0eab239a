-- The program whose crash the demonstration explains.

local coupons = { { code = "SPRING", price = 25 }, { code = "LOYAL", prize = 20 } }

local function apply(order, coupon)
    order.price = coupon.price
    order.coupons = order.coupons + 1
end

local function total(order)
    return order.price * order.count
end

local order = { price = 30, count = 2, coupons = 0 }
while #coupons > 0 do
    apply(order, table.remove(coupons, 1))
end
print(total(order))
