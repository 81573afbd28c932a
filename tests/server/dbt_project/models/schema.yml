version: 2
models:
  - name: totals
    columns:
      - name: item
        data_tests: [unique, not_null]
