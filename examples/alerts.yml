# Rules for Prometheus, over the /metrics of slurmrestd. They expect the scrape job to be called drover.
groups:
  - name: drover
    rules:
      - alert: DroverUnreachable
        expr: up{job="drover"} == 0
        for: 2m
        annotations:
          summary: The controller or slurmrestd does not answer, or the scraper's token has expired.
      - alert: DroverHasProblems
        expr: drover_findings{kind="problem"} > 0
        for: 10m
        annotations:
          summary: Run `drover doctor`, which names each problem and its remedy.
      - alert: DroverNodesDown
        expr: sum by (instance) (drover_nodes{state="down"}) / sum by (instance) (drover_nodes) > 0.05
        for: 10m
        annotations:
          summary: Over 5% of the nodes are down. `sinfo -R` says why.
      - alert: DroverNothingRuns
        expr: >-
          sum by (instance) (drover_jobs{state="pending"}) > 0
          and sum by (instance) (drover_jobs{state="running"}) == 0
        for: 30m
        annotations:
          summary: Jobs wait and none runs. `drover why JOB` says what one waits for.
      - alert: DroverMixedReleases
        expr: count by (instance) (count by (instance, release) (drover_nodes{release!=""})) > 1
        for: 1d
        annotations:
          summary: Agents of several releases are running. Finish with `drover upgrade`.
