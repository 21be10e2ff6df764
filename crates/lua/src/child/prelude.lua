-- The functions of the `slurm` table, and the tables that stand for the caller's records.
local read, write, log, environment = ...
-- What was read goes stale when another call begins, and an object's content also when anything is written.
local call, version = 0, 0
local prelude = {}

function prelude.object(name)
  local content, read_at
  local function current()
    if read_at ~= version then content, read_at = read(name, "") or {}, version end
    return content
  end
  return setmetatable({}, {
    __index = function(_, key) return current()[key] end,
    __newindex = function(_, key, value)
      version = version + 1
      write(name, key, value)
    end,
    __pairs = function() return next, current(), nil end,
    __len = function() return #current() end,
  })
end

function prelude.collection(name)
  local columns, keys, records = {}, {}, {}
  local record = {
    __index = function(self, field)
      columns[field] = columns[field] or read(name, field) or {}
      return columns[field][keys[self]]
    end,
    __newindex = function(_, field, value) write(name, field, value) end,
  }
  for key in pairs(read(name, "") or {}) do
    records[key] = setmetatable({}, record)
    keys[records[key]] = key
  end
  return records
end

-- Few scripts look at these, and the queue may be long.
local fetched, fetched_at = {}, nil
setmetatable(slurm, {
  __index = function(_, key)
    if key == "CLUSTER_NAME" then return read("cluster", "") end
    if key ~= "jobs" and key ~= "reservations" then return nil end
    if fetched_at ~= call then fetched, fetched_at = {}, call end
    fetched[key] = fetched[key] or prelude.collection(key)
    return fetched[key]
  end,
})

local inherited = environment()

function prelude.begin()
  call, version = call + 1, version + 1
end

-- With luaposix, a script can set the variables of the command that calls it.
function prelude.finish()
  pcall(io.flush)
  if not (package.loaded.posix or package.loaded["posix.stdlib"]) then return end
  local now = environment()
  for name, value in pairs(now) do
    if inherited[name] ~= value then write("variables", name, value) end
  end
  inherited = now
end

local function logger(level)
  return function(...) log(level, string.format(...)) end
end

local levels = { user = -2, error = -1, info = 0, verbose = 1, debug = 2, debug2 = 3, debug3 = 4, debug4 = 5 }
for name, level in pairs(levels) do slurm["log_" .. name] = logger(level) end
function slurm.user_msg(text) log(levels.user, text) end
function slurm.error(text) log(levels.error, text) end
function slurm.log(level, text) log(math.max(level, levels.info), text) end

local stored = {}
function slurm.cli_store(key, text) stored[key] = text end
function slurm.cli_retrieve(key) return stored[key] end

local function sorted(fields, describe)
  local items = {}
  for key, value in pairs(fields) do items[#items + 1] = describe(key, value) end
  table.sort(items)
  return items
end

local function quoted(text)
  local function escape(character)
    return character:find("%c") and ("\\u%04x"):format(character:byte()) or "\\" .. character
  end
  return '"' .. text:gsub('[%c"\\]', escape) .. '"'
end

-- A table of strings and of lists of strings.
local function json(fields)
  return "{" .. table.concat(sorted(fields, function(key, value)
    if type(value) ~= "table" then return quoted(key) .. ":" .. quoted(value) end
    local words = {}
    for position, word in ipairs(value) do words[position] = quoted(word) end
    return quoted(key) .. ":[" .. table.concat(words, ",") .. "]"
  end), ",") .. "}"
end

function slurm.json_env() return json(environment()) end
function slurm.json_cli_options() return json(read("given", "")) end

function slurm.job_info_to_string(job)
  return table.concat(sorted(job, function(key, value) return key .. "=" .. tostring(value) end), " ")
end

return prelude
