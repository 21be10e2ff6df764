function slurm_job_submit(job)
  job.comment = io.popen("id -un"):read()
  return slurm.SUCCESS
end

function slurm_job_modify() return slurm.SUCCESS end
