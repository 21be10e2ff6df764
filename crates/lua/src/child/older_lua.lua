-- Slurm is built with whichever Lua its system has, so sites' scripts use what 5.1 to 5.3 had and 5.4 dropped.
unpack, loadstring = table.unpack, load
string.gfind, math.mod = string.gmatch, math.fmod
function table.getn(list) return #list end
function math.pow(base, exponent) return base ^ exponent end
function math.log10(number) return math.log(number, 10) end

local MASK = 0xffffffff
local function folding(start, combine)
  return function(...)
    local result = start
    for _, number in ipairs({ ... }) do result = combine(result, number) end
    return result & MASK
  end
end
bit32 = {
  band = folding(MASK, function(a, b) return a & b end),
  bor = folding(0, function(a, b) return a | b end),
  bxor = folding(0, function(a, b) return a ~ b end),
  bnot = function(a) return ~a & MASK end,
  btest = function(...) return bit32.band(...) ~= 0 end,
  lshift = function(a, places) return (a << places) & MASK end,
  rshift = function(a, places) return (a & MASK) >> places end,
}
package.loaded.bit32 = bit32

-- Before 5.3, %d cut a fraction off rather than fail.
local format = string.format
function string.format(pattern, ...)
  local is_done, text = pcall(format, pattern, ...)
  if is_done then return text end
  local values, position = table.pack(...), 0
  for letter in tostring(pattern):gmatch("%%[-+ #%d.]*(.)") do
    if letter ~= "%" then position = position + 1 end
    if letter:find("[diux]") and math.type(values[position]) == "float" then
      values[position] = math.tointeger((math.modf(values[position]))) or math.maxinteger
    end
  end
  is_done, text = pcall(format, pattern, table.unpack(values, 1, values.n))
  return is_done and text or error(text, 2)
end

-- Where distributions put modules.
package.path = package.path .. ";/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua"
for _, folder in ipairs({ "lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu" }) do
  package.cpath = package.cpath .. ";/usr/" .. folder .. "/lua/5.4/?.so"
end
