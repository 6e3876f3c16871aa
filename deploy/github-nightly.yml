# Copy to .github/workflows/ of a private repository. The runner must be your own, since it keeps
# the workspace. The job's log shows the end of a failed model's log, which has seen held-out images.
name: nightly
on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
concurrency: nightly
permissions:
  contents: read
  pages: write
  id-token: write
jobs:
  nightly:
    runs-on: [self-hosted, linux]
    timeout-minutes: 1200
    environment: github-pages
    env:
      HARNESS_HOME: /srv/saliency/workspace
    steps:
      - uses: actions/checkout@v4
        with:
          clean: false # Keeps .venv
      - run: make nightly
      # One failed model fails the job, and the other results are published all the same.
      - if: ${{ !cancelled() }}
        id: site
        run: .venv/bin/harness site
      - if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ env.HARNESS_HOME }}/site
      - if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        uses: actions/deploy-pages@v4
