function slurm_job_submit(job)
  if job.name == "loops" then while true do end end
  if job.name == "blocks" then os.execute("echo $$ >@WORK@/sleeper; exec sleep 600") end
  if job.name == "raises" then return job.comment .. "!" end
  if job.name == "exits" then os.exit(3) end
  job.comment = "seen"
  return slurm.SUCCESS
end
