-- Writes the first inputs of one fuzz target: seeds.lua TARGET FOLDER

local target, folder = ...
local here = arg[0]:match("(.*)/")

local function frame(body)
    return ("Content-Length: %d\r\n\r\n%s"):format(#body, body)
end

local seeds = {}

function seeds.framing()
    local request = '{"seq":1,"type":"request","command":"evaluate","arguments":%s}'
    return {
        "\0" .. frame(request:format('{"expression":"a\\n\\u00e9\\ud83d\\ude00\\u0000\255"}')),
        "\7" .. frame(request:format("[[1,-2.5e3],{},true,null]")):rep(2),
        "\3Content-Type: text\r\n" .. frame('{"type":"event","event":"output"} '),
        "\9POST / HTTP/1.1\r\n" .. frame("{}"),
    }
end

function seeds.source_map()
    local map = [[{"version":3,"sourceRoot":"src","sources":["a.ts","b.ts",null],
        "sourcesContent":["let a",null],"names":["a"],"mappings":"%s"}]]
    local plain = map:format("AAAA,IAAIA;;ACCJ,C,gBAAgB;ADAhB")
    return {
        plain,
        "\239\187\191)]}'\n" .. map:format("+/////DAAA;AEAA"),
        ('{"version":3,"sections":[{"offset":{"line":1,"column":2},"map":%s}]}'):format(plain),
    }
end

-- A request is the number of its row, and then how many of its arguments to change.
function seeds.dispatcher()
    local inputs = {}
    for row = 0, 49 do
        table.insert(inputs, string.char(row, 0, row, 1, row, 2, row))
    end
    return inputs
end

function seeds.compiler()
    local texts = {}
    for _, name in ipairs({ "closures", "coroutines", "errors", "metamethods", "strings" }) do
        local file <close> = assert(io.open(("%s/../api/programs/%s.lua"):format(here, name)))
        local text = file:read("a")
        table.insert(texts, text)
        table.insert(texts, string.dump(assert(load(text, "=seed"))))
    end
    return texts
end

function seeds.snapshot()
    local snapshot_file = dofile(here .. "/../e2e/harness/snapshot_file.lua")
    local files = {}
    for _, name in ipairs({ "version-1", "history" }) do
        local path = ("%s/../e2e/fixtures/snapshots/%s.moonstep"):format(here, name)
        local file <close> = assert(io.open(path, "rb"))
        local whole = file:read("a")
        local sections, ordered = snapshot_file.split(whole), {}
        for index, tag in ipairs(snapshot_file.TAGS) do
            ordered[index] = sections[tag]
        end
        files[#files + 1] = whole
        files[#files + 1] = table.concat(ordered, "\255next\255")
    end
    return files
end

function seeds.syntax()
    return {
        "\239\187\191#!lua\r\nlocal a <const>, b = [==[\n]==], .5e-3 goto l ::l::",
        "function a.b:c(d, ...e) repeat local f until f return { 1, g = 2, [h] = i 'j' } end",
        "global <const> *; global function a() for b = 1, 2 do if c then elseif d then end end end",
        "const a = b ? c?.d : |e, f| -> do continue end a ..= !g ?? h -> h:i?.()",
        seeds.compiler()[1],
    }
end

for index, seed in ipairs(seeds[target]()) do
    local file <close> = assert(io.open(("%s/seed-%d"):format(folder, index), "wb"))
    assert(file:write(seed))
end
