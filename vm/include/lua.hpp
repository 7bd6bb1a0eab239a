// The header that C++ hosts expect. LUA_API already gives each function C linkage.
#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
