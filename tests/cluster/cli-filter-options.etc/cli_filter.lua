function slurm_cli_setup_defaults(options)
  options.mem = 200
  return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, offset)
  for name in (os.getenv("SHOW") or ""):gmatch("%S+") do print(name .. "=" .. tostring(options[name])) end
  slurm.cli_store("name" .. offset, options["job-name"])
  load(os.getenv("RULE") or "", "=rule", "t", setmetatable({ options = options }, { __index = _G }))()
  return os.getenv("SHOW") and slurm.ERROR or slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job, step)
  if os.getenv("TELL") then slurm.log_info("%s is %d, step %d", slurm.cli_retrieve("name" .. offset), job, step) end
  return slurm.SUCCESS
end
