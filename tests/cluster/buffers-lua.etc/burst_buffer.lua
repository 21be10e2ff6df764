-- Logs each call to bb.log in the case's working directory. A file there named fail-, busy- or hang- and the
-- function's name makes it do that.
local work = "@WORK@/"

local function exists(name)
  local file = io.open(work .. name)
  return file ~= nil and file:close()
end

local function step(name, ...)
  local words = { name }
  for _, argument in ipairs({ ... }) do
    words[#words + 1] = type(argument) == "table" and "job:" .. argument.name or argument:gsub("^/.*/", "")
  end
  local log = io.open(work .. "bb.log", "a")
  log:write(table.concat(words, " "), "\n")
  log:close()
  while exists("hang-" .. name) do os.execute("sleep 0.1") end
  if exists("fail-" .. name) then return slurm.ERROR, name .. " went wrong" end
  return slurm.SUCCESS, exists("busy-" .. name) and slurm.SLURM_BB_BUSY or nil
end

for name in ("job_process setup data_in test_data_in real_size pre_run post_run data_out test_data_out job_teardown"):gmatch("%S+") do
  _G["slurm_bb_" .. name] = function(...) return step(name, ...) end
end

function slurm_bb_pools()
  return slurm.SUCCESS, '{"pools": [{"id": "ssd", "granularity": 1024, "quantity": 100}]}'
end

function slurm_bb_paths(job_id, script, path_file, ...)
  local file = io.open(path_file, "w")
  file:write("STAGED=", io.open(script):read("a"):match("from=(%S+)") or "", "\n")
  file:close()
  return step("paths", job_id, script, path_file, ...)
end

function slurm_bb_get_status(uid, gid, ...)
  return slurm.SUCCESS, "status for " .. uid .. ": " .. table.concat({ ... }, ",") .. "\n"
end
