-- The expressions of generated programs, by type. `$type` stands for an expression of that type,
-- `@type` for one that may be indexed or called, and `?type` for a left operand of `and` or `or`.
-- A leaf has none of these.
--
-- A program's output must not depend on addresses, the order of `next`, or the border of a table
-- with holes. So a list is always a sequence of numbers, and a record is never measured or walked.
local expressions = {}

expressions.small = {
  leaves = { "0", "1", "1", "2", "2", "3", "4", "-1", "-2" },
  "((($integer) | 0) % 5)",
}

expressions.integer = {
  leaves = {
    "0", "1", "2", "3", "7", "10", "-1", "-7", "63", "64", "127", "128", "129", "-127", "-128",
    "255", "256", "65535", "65536", "65537", "-65535", "-65536", "0x7fffffff", "0X100000000",
    "9007199254740993", "9223372036854775807", "0x8000000000000000", "0xffffffffffffffffff",
    "math.maxinteger", "math.mininteger",
  },
  "$integer + $integer", "$integer - $integer", "$integer * $integer", "$integer + 1",
  "$integer // ($integer | 1)", "$integer % ($integer | 2)", "$integer // $small", "$integer % 7",
  "$integer & $integer", "$integer | $integer", "$integer ~ $integer", "$integer << $integer",
  "$integer >> $integer", "$small << $integer", "$integer >> $small", "$integer & 2.0 ^ 4",
  "- $integer", "~ $integer", "# $string", "# $list", "rawlen($list)", "# $object",
  "?boolean and $integer + 1 or $integer", "@list[$small] or $integer", "@record.count",
  "@record.inner.count", "@callable($integer, $any)", "@object($integer)", "@object:method($any)",
  "math.abs($integer)", "math.max($integer, $integer)", "math.min($integer, $integer, $small)",
  "math.fmod($integer, 3)", "math.tointeger($number) or 0", "select('#', $values)",
  "@string:byte($small) or 0", "@string:len()", "@string:find($pattern) or 0",
  "string.find($string, $string, $small, true) or 0", "utf8.len($string) or 0",
  "utf8.offset('aé€b', $small) or 0", "tonumber($string, 36) or 0", "'10' + $integer",
  "string.unpack('<i8', string.pack('>i8', $integer)) + 0", "string.packsize('!4bi4hd')",
}

expressions.number = {
  leaves = {
    "0.0", "-0.0", "1.0", "2.0", "0.5", ".1", "3.", "-2.5", "127.0", "128.0", "129.0", "65536.0",
    "1e15", "1E-5", "123456.789e3", "99999999999999.9", "0x1p53", "0x.8p1", "2^63", "-2^63",
    "9223372036854775808", "1e308", "5e-324", "1e999", "math.huge", "-math.huge", "math.pi",
  },
  "$integer", "$integer", "$number + $number", "$number - $number", "$number * $number",
  "$number / $number", "$number // 2.5", "$number % 2.5", "$number % ($integer + 0.0)",
  "$integer // ($number + 0.0)", "$number ^ $small", "2 ^ $number", "- $number", "$integer / 7",
  "math.floor($number)", "math.ceil($number)", "math.sqrt($number)", "math.abs($number)",
  "math.fmod($number, 1.5)", "(math.modf($number))", "math.max($number, $number)",
  "math.sin($number)", "math.exp($small)", "math.log($number, 2)", "math.atan($number, $number)",
  "tonumber($string) or 0.25", "'0x10' * $number", "$number - '1e1'", "@record.ratio",
}

expressions.string = {
  leaves = {
    "''", "'a'", "'count'", "'hello world'", '"Hello, World"', "'10'", "' 0x1F '", "'1e2'",
    "'-7.5'", "'a\\0b'", "'\\65\\x42\\u{43}\\u{20AC}'", "'\\255\\n\\t\\\\'", "'a\\z  b'", "'é€'",
    "[[long]]", "[==[]]x]=]y]==]", "'k=v, (a(b)c) 12'", "'" .. ("forty"):rep(8) .. "'",
    "'" .. ("forty"):rep(8) .. "+'",
  },
  "$string .. $string", "$string .. $integer .. $string",
  "$small .. $string .. ($string .. $small)",
  "describe($any)", "describe($number) .. ''", "type($any)", "math.type($number) or 'none'",
  "tostring(~ $integer)", "tostring(new_object(1))",
  "@string:sub($small, $small)", "@string:sub($integer)",
  "@string:upper()", "@string:lower()", "@string:reverse()", "@string:rep($small, ',')",
  "string.char($small + 65, 10)", "utf8.char($integer & 0x7FFFFFFF)", "table.concat($list, '-')",
  "('%d|%5s|%-6.2s|%x'):format($integer, $small, describe($string), $integer)",
  "('%q'):format($string)",
  "('%.3f|%g|%a|%10.4e'):format($small / 3, $integer, 0.1, $integer)", "('%q'):format($integer)",
  "(@string:gsub($pattern, '<%0>'))", "(@string:gsub($pattern, { a = 1, l = false }, $small))",
  "(@string:gsub('%w+', string.upper))", "describe((@string:match($pattern, $small)))",
  "string.pack('s1i2z', 'abc', $small, 'z')", "?boolean and $string .. '' or $string",
  "@record.name",
}

expressions.pattern = {
  leaves = {
    "'l+'", "'%a*'", "'%d+'", "'^%s*(.-)%s*$'", "'(%w+)=(%w+)'", "'%b()'", "'%f[%w]%w'", "'()o()'",
    "'[^%l,]'", "'(.)%1'", "''", "'.-b'", "'o?r'", "'[a-f%]]'", "'(a'", "'%'",
  },
}

expressions.boolean = {
  leaves = { "true", "false", "nil", "true", "false" },
  "$number < $number", "$number <= $number", "$integer > $number", "$number >= $integer",
  "$integer < $small", "$small <= $number", "$integer == $number", "$integer ~= $integer",
  "$string < $string", "$string >= $string", "$string == $string", "$any == $any", "$any ~= nil",
  "$object < $object", "$object <= $number", "$small > $object", "$object == $object",
  "not $any", "not not $any", "not (?any and $any)", "not (?boolean or $any)",
  "?boolean and $boolean", "?boolean or $boolean", "?boolean and global_any or $boolean",
  "math.ult($integer, $integer)", "rawequal($any, $any)", "coroutine.isyieldable()",
}

expressions.list = {
  leaves = { "{}", "{ 1, 2, 3 }", "{ 5; 4.5, 3; 2, }", "{ " .. ("9, 8, 7, "):rep(18) .. "}" },
  "{ $item, $item }", "{ $item, name = $any, $item }", "{ 1, table.unpack($list) }",
  "{ @string:byte(1, -1) }", "table.pack($item, $item)", "table.move($list, 1, 0, 1, { 1 })",
}

expressions.item = { leaves = { "1", "2.5" }, "(($integer) | 0)", "(($small) / 2)" }

expressions.record = {
  leaves = { "new_record()" },
  "{ count = $integer, name = $string, ratio = $number, inner = { count = $small } }",
  "{ ['count'] = $integer; [$key] = $any, name = 'n', ratio = 1.5, inner = $record, $values }",
  "setmetatable({ count = $integer }, { __index = $record })",
}

expressions.key = {
  leaves = { "1", "2.0", "255", "256", "1.5", "true", "'other'", "2^53" },
  "$small", "'_' .. $string", "$integer", "$number", "not $any",
}

expressions.object = {
  leaves = { "new_object(1)", "new_object(2)" },
  "new_object($integer)", "$object + $any", "$number - $object", "$object * $small",
  "$small * $object", "$object / $number", "$object % $integer", "$number ^ $object",
  "$object // $object", "$object - $small", "$small + $object", "$object & $integer",
  "$integer | $object", "$object ~ $number", "$object << $small", "$small << $object",
  "$object >> $integer", "- $object", "~ $object", "$string .. $object", "$object .. $small .. 'x'",
}

expressions.callable = {
  leaves = { "math.abs", "function(value) return value end" },
  "$function", "$function",
}

expressions.any = {
  leaves = { "nil", "false", "missing" },
  "$integer", "$number", "$string", "$boolean", "$list", "$record", "$object", "$callable",
  "?any and $any", "?any or $any", "@record[$key]", "@object[$key]", "rawget($record, $key)",
  "($values_call)", "($vararg)", "_ENV[$key]",
}

expressions.values_call = {
  leaves = { "identity()", "identity(1, nil)" },
  "identity($values)", "identity $string_literal", "identity { $values }", "@callable($integer)",
  "select($small, $any, $any, $values)", "table.unpack($list, $small, $small)",
  "pcall($callable, $values)", "pcall(error, $any, $small)", "xpcall($callable, handle, $values)",
  "@string:find($pattern)", "@string:match($pattern)", "utf8.codepoint('aé€', 1, $small)",
  "load('return ' .. $integer, '=loaded')()", "coroutine.resume(coroutine.create($function), 1)",
  "next({ $any })", "assert($any, $values)", "pause($values)",
}

expressions.string_literal = { leaves = expressions.string.leaves }

expressions.values = {
  leaves = { "1", "nil, 2" },
  "$any", "$any, $values", "$values_call", "$any, $values_call", "$vararg",
}

return expressions
