-- The statements of generated programs. Beside the marks of expressions.lua:
--   !type   an assignable variable           #1 .. #3  fresh names
--   +type1  declares #1, from here on        =type1    the same, but it may not be assigned
--   $block  statements in a scope            $loop     the same, where `break` is allowed
--   $body   the same, in a new function      [( )]     limit the declarations between them
-- Every loop has a bound of its own, and no function can reach itself except by counting down.
local LARGE_TABLE = "{ " .. ("global_any or v3, field = v1, "):rep(160) .. "$values }"

return {
  "emit($values)", "emit($integer, $number)", "emit($string, $boolean)", "emit($any)",
  "local #1 = $integer +integer1", "local #1 = $number +number1", "local #1 = $string +string1",
  "local #1 = $boolean +boolean1", "local #1 = $list =list1", "local #1 = $record +record1",
  "local #1 = $object +object1", "local #1 = $function =callable1", "local #1 +any1",
  "local #1, #2, #3 = $values +any1 +any2 +any3",
  "local #1, #2 = $integer, $any, $values +integer1",
  "local #1 <const> = $integer =integer1", "local #1 <const> = $string_literal =string1",
  "local #1 <const>, #2 <const> = $number, $boolean =number1 =boolean2",
  "local #1 <close> = $object =object1",
  "local #1, #2 <close> = $small, ?boolean and nil =integer1",
  "local #1 <close> = on_close($function)",
  "local function #1(#2, ...) [( +integer2 $vararg_body )] end =callable1",
  "function #1(#2, #3) [( +integer2 +any3 $body )] end =callable1",
  "function shared.inner:#1(#2) [( +any2 $body )] end emit(shared.inner:#1($any))",

  "!integer = $integer", "!integer = $integer", "!number = $number", "!boolean = $boolean",
  "!string = @string:sub(1, 50)", "!any = $any", "!object = $object", "!record = $record",
  "!integer, !number = $integer, $number", "!any, !any, !any = $values",
  "!integer, !any = $integer", "!any = $any, $values",
  "@record.count = $integer", "@record[$key] = $any", "@record.inner.count, !any = $small, $any",
  "@object[$key] = $any", "@object.field = $any", "rawset($record, $key, $any)",
  "local #1, #2 = $record, 1 #1[#2], #2, #1.other, #1 = $any, 2, $any, shared emit(#1, #2)",
  "local #1 = $record; (function(...) #1.other, #1[1], #1 = $any, $any, 0 end)() emit(#1)",
  "local #1 = $list #1[# #1 + 1] = $item emit(#1)", "table.insert($list, $item)",
  "table.insert($list, $small, $item)", "emit(table.remove($list))", "emit(table.remove($list, 1))",
  "local #1 = { @string:byte(1, 40) } table.sort(#1) emit(#1)",
  "do local _ENV = setmetatable({}, { __index = _ENV }) #1 = $any emit(#1) $block end",

  "if $boolean then $block end", "if $any then $block else $block end",
  "if $boolean then $block elseif $boolean then $block elseif $any then $block else $block end",
  "do $block end", "$break", "$break", "if $boolean then $return end",
  "for #1 = $small, $small do [( +integer1 $loop )] end",
  "for #1 = 3, $small, -1 do [( +integer1 $loop )] end",
  "for #1 = $small, 2, 0.75 do [( +number1 $loop )] end",
  "local #2 = 0 for #1 = $number, $number, $number do emit(#1) #2 = #2 + 1 "
    .. "if #2 > 2 then break end end",
  "for #1 = math.maxinteger - 1, $number do emit(#1) end",
  "for #1, #2 in ipairs({ table.unpack($list, 1, 3) }) do [( +integer1 +number2 $loop )] end",
  "for #1, #2 in pairs({ $item, $item }) do [( +integer1 +number2 $loop )] end",
  "for #1, #2 in pairs($object) do [( +integer1 +any2 $loop )] end",
  "for #1, #2, #3 in count_to, 2, 0, $object do [( +integer1 +any2 +any3 $loop )] end",
  "for #1, #2 in @string:gmatch($pattern) do emit(#1, #2) end",
  "for #1, #2 in utf8.codes($string) do emit(#1, #2) end",
  "local #1 = 0 while #1 < 3 and (?any or #1 < 1) do #1 = #1 + 1 $loop end",
  "local #1 = 0 while true do #1 = #1 + 1 if #1 > 2 then break end $loop end",
  "local #1 = 0 repeat #1 = #1 + 1 [( local #2 = $integer +integer2 do $loop end "
    .. "until #1 > 2 or ($boolean) )]",
  "for #1 = 1, 3 do [( +integer1 if $boolean then goto #2 end local #3 = $any +any3 "
    .. "do $loop end ::#2:: )] end",
  "do local #1 = 0 ::#2:: [( local #3 = $integer +integer3 do $block end #1 = #1 + 1 "
    .. "if #1 < 3 then goto #2 end )] end",
  "do for _ = 1, 2 do local _ <close> = $object do $loop end "
    .. "if $boolean then goto #1 end end emit('stayed') ::#1:: end",
  "local #1 = {} for #2 = 1, 3 do #1[#2] = function(...) #2 = #2 + $small return #2 end end "
    .. "emit(#1[1](), #1[1](), #1[3]())",

  "emit(pcall($function, $integer))", "emit(xpcall($function, handle, $integer))",
  "emit(pcall(function() $body end))", "if $boolean then error($any, $small) end",
  "local function #1(#2, ...) if #2 <= 0 then return ... end return #1(#2 - 1, $any) end "
    .. "emit(#1(3))",
  "local function #1(#2) return #2 < 2 and #2 or #1(#2 - 1) + #1(#2 - 2) end emit(#1(5))",
  "local #1 = coroutine.create($function) for #2 = 1, 3 do emit(coroutine.resume(#1, #2, $any)) "
    .. "end emit(coroutine.status(#1), coroutine.close(#1))",
  "local #1 = coroutine.wrap(function(...) emit(pause(...)) $vararg_body end) "
    .. "emit(pcall(#1, $values)) emit(pcall(#1, $values)) emit(pcall(#1))",
  -- The compiler generates a constructor of this size in instalments.
  "emit($any, select($small + 5, table.unpack(" .. LARGE_TABLE .. ", 250, 270)))",
  "emit(pause($values))", "emit(debug.getinfo(1, 'l').currentline, debug.getlocal(1, 1))",
  "emit(where())", "emit(debug.getupvalue($function, 1))", "collectgarbage('step')",
}
