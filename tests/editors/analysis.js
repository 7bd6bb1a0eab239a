// How the VS Code extension reads Lua: variables, their scopes, and busted's tests.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { findLocals, localNamed } = require("../../clients/vscode/out/scopes");
const { findSpecs } = require("../../clients/vscode/out/specs");
const { findMentions } = require("../../clients/vscode/out/variables");

const CASES = {
  "fields and methods": ["a.b . c:d()", "a a.b a.b.c a.b.c.d"],
  "indexed fields": ['a[i + 1].b["]"].c', 'a i a[i + 1].b a[i + 1].b["]"].c'],
  "concatenation is no field": ["a..b .. c.d", "a b c c.d"],
  "a field of a call's result": ["f(x).y.z", "f x"],
  "keys of a constructor": ["{ x = y, f = function() a, b = 1 end, z == 1 }", "y a b z"],
  "numbers, keywords and labels": ["if 1e5 > 0xff then goto done end ::done:: a = nil", "a"],
  "short strings": [String.raw`a("b\"c", 'd\\', e, "é😀", f)`, "a e f"],
  "long strings and comments": ["a = [==[ b ]] c ]==] --[[ d\ne ]] f -- g\r\nh", "a f h"],
  "an unfinished string": ['a = "b\nc = [[d', "a c"],
};

for (const [name, [source, expected]] of Object.entries(CASES)) {
  test(name, () => {
    const paths = findMentions(source).map((mention) => mention.path);
    assert.equal(paths.join(" "), expected);
  });
}

// Each x is followed by the number of its declaration, or by 0 for a global.
const SCOPES = {
  blocks: "f(x0) local x1 do f(x1) local x2 = 1 f(x2) end f(x1)",
  "a value that uses the name": "local x1 = 1 local x2 = x1 + f(x1) .. x1 and x1; f(x2)",
  "a function in a value": "local x1 = function() local y return x0 end return x1",
  "a local function": "local function x1() return x1 end",
  parameters: "local x1 function a.b:c(y, x2, ...) return x2 end f(x1)",
  branches: "if a then local x1 f(x1) elseif x0 then local x2 else f(x0) end",
  loops: "local x1 for x2 = x1, x1 do f(x2) end for _, x3 in f(x1) do f(x3) end f(x1)",
  repeat: "repeat local x1 = {} until x1.done or x1 f(x0)",
  attributes: "local y <const>, x1 <close> = x0, 's' f(x1)",
};

for (const [name, numbered] of Object.entries(SCOPES)) {
  test(`scope: ${name}`, () => {
    const source = numbered.replace(/x\d/g, "xx");
    const locals = findLocals(source).filter((local) => local.name === "xx");
    const number = (_, start) => `x${locals.indexOf(localNamed(locals, "xx", start)) + 1}`;
    assert.equal(source.replace(/xx/g, number), numbered);
  });
}

test("each busted test has a filter for its full name", () => {
  const source = String.raw`
    describe("a.b", function()
      context([[c]], function() it('d\n"e"', function() a.it("no") end) end)
      -- it("nor this")
      it("row " .. n, f) test(name, f)
    end)
    it("100%", f)`;
  assert.deepEqual(
    findSpecs(source).map(({ filter }) => filter),
    ["^a%.b ", "^a%.b c ", '^a%.b c d.*"e"$', "^a%.b row .*$", "^a%.b .*$", "^100%%$"],
  );
});
