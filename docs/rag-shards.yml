name: RAG in shards

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt
      - name: Take the baseline from the base branch
        if: >-
          github.event_name == 'pull_request'
          && !contains(github.event.pull_request.labels.*.name, 'new-baseline')
        run: |
          base=$(git rev-parse --verify HEAD^1)
          for file in baseline.json baseline.replay.jsonl; do
            if git cat-file -e "$base:./$file"; then git show "$base:./$file" > "$file"; fi
          done
      - uses: actions/cache/restore@v4
        with:
          path: .rag-cache
          key: rag-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rag-shard-${{ matrix.shard }}-
      - name: Test
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY || 'none' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: pytest -m rag --rag-baseline=baseline.json --rag-gate "broken<=0" --rag-shard="$SHARD"
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .rag-cache
          key: rag-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: rag-report/report.json
          overwrite: true

  verdict:
    needs: shard
    if: always() # a skipped job would count as a passed check
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install -r requirements.txt
      - name: Take the baseline from the base branch
        if: >-
          github.event_name == 'pull_request'
          && !contains(github.event.pull_request.labels.*.name, 'new-baseline')
        run: |
          base=$(git rev-parse --verify HEAD^1)
          for file in baseline.json baseline.replay.jsonl; do
            if git cat-file -e "$base:./$file"; then git show "$base:./$file" > "$file"; fi
          done
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      - run: pytest-rag merge shards/*/report.json --report-dir=rag-report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: rag-report
          path: rag-report/
          overwrite: true
