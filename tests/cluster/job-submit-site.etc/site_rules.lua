return {
  closed_accounts = { alumni = true },
  mib_per_cpu = 2000,
  cpus_per_gpu = 4,
  interactive_minutes = 20,
  mail_domain = "example.org",
}
