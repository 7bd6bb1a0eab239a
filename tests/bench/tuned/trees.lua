-- Allocation: a persistent search tree, which copies a path at each insertion.
local workload = require("tests.bench.workload")

local function height(tree)
    return tree and tree.height or 0
end

local function node(left, key, right)
    local below = math.max(height(left), height(right))
    return { left = left, key = key, right = right, height = below + 1 }
end

local function balance(left, key, right)
    local lean = height(left) - height(right)
    if lean > 1 then
        if height(left.left) >= height(left.right) then
            return node(left.left, left.key, node(left.right, key, right))
        end
        local middle = left.right
        return node(node(left.left, left.key, middle.left), middle.key,
            node(middle.right, key, right))
    elseif lean < -1 then
        if height(right.right) >= height(right.left) then
            return node(node(left, key, right.left), right.key, right.right)
        end
        local middle = right.left
        return node(node(left, key, middle.left), middle.key,
            node(middle.right, right.key, right.right))
    end
    return node(left, key, right)
end

local function insert(tree, key)
    if not tree then
        return node(false, key, false)
    elseif key < tree.key then
        return balance(insert(tree.left, key), tree.key, tree.right)
    elseif key > tree.key then
        return balance(tree.left, tree.key, insert(tree.right, key))
    end
    return tree
end

local function count(tree)
    return tree and count(tree.left) + 1 + count(tree.right) or 0
end

local tree, versions = false, {}
for index = 1, workload.size(30000) do
    tree = insert(tree, workload.random(10000000))
    versions[index % 64 + 1] = tree
end
workload.report(count(tree), height(tree), count(versions[2]))
