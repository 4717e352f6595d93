description: Stop writes, copy every row, and point the application at the copy.
steps:
  - run: sh migrations/freeze.sh
    idempotent: true
  - run: sh migrations/copy.sh
    idempotent: true
  - wait:
      run: sh migrations/compare.sh
      timeout: 1m
  - config: {key: stage, value: switched}
  - update:
