// What the VS Code extension takes for a variable, in hovers and inline values.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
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
