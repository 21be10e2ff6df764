-- A centre's whole policy, written as for Slurm: a module of rules, a helper program, routing and rewriting.
package.path = "@ETC@/?.lua;" .. package.path
local rules = require("site_rules")

local function refuse(code, ...)
  slurm.log_user(...)
  return code
end

local function user_name(uid)
  local pipe = io.popen(string.format("id -nu %d", uid))
  local name = pipe:read("*l")
  pipe:close()
  return name
end

local function count_gpus(job)
  local count = 0
  for _, field in ipairs({ "tres_per_job", "tres_per_node", "tres_per_socket", "tres_per_task" }) do
    for item in string.gmatch(job[field] or "", "[^,]+") do
      if item:match("^gres[:/]gpu") then count = count + (tonumber(item:match("[:=](%d+)$")) or 1) end
    end
  end
  return count
end

local function route(job, partitions)
  if count_gpus(job) > 0 then return "gpu" end
  if job.time_limit ~= slurm.NO_VAL and job.time_limit > partitions["debug"].max_time then return "long" end
  for name, partition in pairs(partitions) do
    if partition.flag_default == 1 then return name end
  end
end

-- Memory beyond a CPU's share is paid for in CPUs.
local function balance(job)
  local cpus = job.cpus_per_task ~= slurm.NO_VAL16 and job.cpus_per_task or 1
  if job.min_mem_per_cpu ~= nil and job.min_mem_per_cpu > rules.mib_per_cpu then
    local factor = math.ceil(job.min_mem_per_cpu / rules.mib_per_cpu)
    job.cpus_per_task, job.min_mem_per_cpu = cpus * factor, job.min_mem_per_cpu / factor
    slurm.log_user("raised to %d CPUs of %d MiB", job.cpus_per_task, job.min_mem_per_cpu)
  elseif job.pn_min_memory == slurm.NO_VAL64 then
    job.min_mem_per_cpu = 500
  end
end

function slurm_job_submit(job, partitions, submit_uid)
  if submit_uid == 0 then return slurm.SUCCESS end
  local user, account = user_name(job.user_id), job.account or job.default_account
  if account == nil or rules.closed_accounts[account] then
    return refuse(slurm.ESLURM_INVALID_ACCOUNT, "%s may not charge %s", user, tostring(account))
  end

  job.partition = job.partition or route(job, partitions)
  local gpus = count_gpus(job)
  for name in job.partition:gmatch("[^,]+") do
    if name == "gpu" and gpus == 0 then return refuse(slurm.ESLURM_INVALID_GRES, "the gpu partition is for GPUs") end
  end
  if gpus > 0 and job.min_cpus > gpus * rules.cpus_per_gpu then
    return refuse(slurm.ERROR, "%d CPUs are too many for %d GPUs", job.min_cpus, gpus)
  end
  balance(job)

  if job.script == nil or job.script == "" then
    job.qos, job.time_limit = "interactive", math.min(job.time_limit, rules.interactive_minutes)
  else
    if job.script:find("module load matlab", 1, true) and not job.licenses then job.licenses = "matlab:1" end
    job.environment["SITE_SCRATCH"] = "/scratch/" .. user
  end
  if job.array_inx and not job.array_inx:find("%%") then job.array_inx = job.array_inx .. "%2" end
  if job.min_nodes ~= slurm.NO_VAL and job.min_nodes > 1 then
    job.features = job.features and ("(" .. job.features .. ")&ib") or "[intel|amd]"
    job.shared = slurm.JOB_SHARED_NONE
  end
  if job.mail_type ~= 0 and job.mail_type ~= slurm.NO_VAL16 and not job.mail_user then
    job.mail_user = user .. "@" .. rules.mail_domain
  end
  job.admin_comment = string.format("user=%s,gpus=%d", user, gpus)
  slurm.log_info("job_submit: %s goes to %s", user, job.partition)
  return slurm.SUCCESS
end

function slurm_job_modify(change, job, partitions, modify_uid)
  if modify_uid == 0 then return slurm.SUCCESS end
  if change.account ~= nil and rules.closed_accounts[change.account] then return slurm.ESLURM_INVALID_ACCOUNT end
  if change.partition ~= nil and change.partition ~= job.partition then
    return refuse(slurm.ESLURM_ACCESS_DENIED, "job %u stays in %s", job.job_id, job.partition)
  end
  return slurm.SUCCESS
end

slurm.log_info("job_submit: loaded")
return slurm.SUCCESS
