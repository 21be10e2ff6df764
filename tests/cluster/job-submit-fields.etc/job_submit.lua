-- A job's name chooses a rule.
local rules, calls = {}, 0

function rules.show(job)
  for field in job.comment:gmatch("[^,]+") do slurm.log_user("%s=%s", field, tostring(job[field])) end
  return slurm.ERROR
end

function rules.site(_, partitions)
  local long, window = partitions.long, slurm.reservations.window
  slurm.log_user("%s %d %d %d %s", long.nodes, long.max_time, long.total_cpus, partitions.debug.flag_default, slurm.CLUSTER_NAME)
  slurm.log_user("%s %d %d", window.node_list, window.duration, slurm.time_str2mins("1-00:00:00"))
  return slurm.ESLURM_INVALID_TIME_LIMIT
end

function rules.single(job)
  for id, other in pairs(slurm.jobs) do
    if other.name == job.name and other.job_state == 0 then
      slurm.log_user("job %s waits already", id)
      return slurm.ESLURM_ACCOUNTING_POLICY
    end
  end
end

function rules.favour(job)
  job.admin_comment, job.nice, job.shared, job.gres = "vetted", slurm.NICE_OFFSET - 5, 0, "gpu:1"
  job.partition, job.min_mem_per_node = "gpu", 1000 / 3
end

function rules.rewrite(job)
  job.environment.SEEN = job.environment.GIVEN .. "!"
  job.environment.GIVEN = nil
  job.script = job.script .. "echo added\n"
end

function rules.widen(job) job.num_tasks = 2 end
function rules.hold(job) job.priority = 0 end
function rules.odd(job) job.network = "fast" end
function rules.count() slurm.log_user("call %u of %d", calls, 7 / 2) end

function slurm_job_submit(job, partitions)
  calls = calls + 1
  return rules[job.name] and rules[job.name](job, partitions) or slurm.SUCCESS
end

function slurm_job_modify(change, job, _, uid)
  if uid ~= 0 and change.priority == slurm.INFINITE and job.name == "hold" then
    slurm.log_user("job %d awaits approval", job.job_id)
    return slurm.ESLURM_ACCESS_DENIED
  end
  if change.time_limit ~= slurm.NO_VAL then change.comment = job.job_id .. "-" .. change.time_limit end
  return slurm.SUCCESS
end
