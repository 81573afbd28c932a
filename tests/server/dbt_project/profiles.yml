shop:
  target: test
  outputs:
    test:
      type: hive
      host: 127.0.0.1
      port: "{{ env_var('HIVE_PORT') | int }}"
      schema: shop
      auth_type: ldap
      username: ann
      password: "{{ env_var('HIVE_PASSWORD') }}"
      use_ssl: false
      use_http_transport: false
      threads: 2
