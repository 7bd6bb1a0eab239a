-- Dates are formatted, and normalised on their way back to times.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

same(os.date("!%Y-%m-%d %H:%M:%S %% %Ey\0", 86399), "1970-01-01 23:59:59 % 70\0")
same(os.date("!*t", 951782400), {
    year = 2000, month = 2, day = 29, hour = 0, min = 0, sec = 0,
    wday = 3, yday = 60, isdst = false,
})
raises("invalid conversion specifier '%Q'", os.date, "%Q")
raises("invalid conversion specifier '%'", os.date, "%")
raises("cannot be represented", os.date, "%Y", 1 << 60)

local date = { year = 2023, month = 14, day = 30 }
local moment = os.time(date)
results(date.year, date.month, date.day, date.hour, date.yday).are(2024, 3, 1, 12, 61)
same(os.time(os.date("*t", moment)), moment)
same(os.difftime(moment + 5, moment), 5.0)
raises("field 'day' missing in date table", os.time, { year = 2000, month = 1 })
raises("field 'day' is not an integer", os.time, { year = 2000, month = 1, day = 1.5 })
raises("field 'year' is out-of-bound", os.time, { year = 1 << 40, month = 1, day = 1 })
results(os.setlocale(), os.setlocale("no such locale"), os.getenv("NO SUCH")).are("C", nil, nil)
