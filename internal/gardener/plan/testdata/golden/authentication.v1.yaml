apiVersion: apiserver.config.k8s.io/v1beta1
jwt:
- claimMappings:
    groups:
      claim: teams
      prefix: 'team:'
    username:
      claim: name
      prefix: 'id:'
  claimValidationRules:
  - claim: hd
    requiredValue: example.org
  - claim: verified
    requiredValue: "true"
  issuer:
    audiences:
    - kube
    certificateAuthority: |
      -----BEGIN CERTIFICATE-----
      MIIBijCCAS+gAwIBAgIUYj5t6p54xjp/aXxAUktNhamUfMYwCgYIKoZIzj0EAwIw
      GTEXMBUGA1UEAwwOaWQuZXhhbXBsZS5vcmcwIBcNMjYxMjI1MTMyMzAyWhgPMjEy
      NjEyMDExMzIzMDJaMBkxFzAVBgNVBAMMDmlkLmV4YW1wbGUub3JnMFkwEwYHKoZI
      zj0CAQYIKoZIzj0DAQcDQgAEUcIlgY1ypWEo6yXA5TomkAJb7xUZmrMqX8tl4KtI
      50vfQ0+OsIfnlrpvvEYI0g7226zq0Cmfc5GKHn/OFNgg4qNTMFEwHQYDVR0OBBYE
      FNQ6nByDmEaz+CU8D/lXAbabfkOPMB8GA1UdIwQYMBaAFNQ6nByDmEaz+CU8D/lX
      AbabfkOPMA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0EAwIDSQAwRgIhAPjgRq4D
      UhWD8jBPCGrdiWJ7xDWxwlCs//dJHkWKWZnoAiEAnfsmmwhOhg7z3APuqteDVhZO
      QTGwMYPZ2OB5OSaBiF4=
      -----END CERTIFICATE-----
    url: https://id.example.org
kind: AuthenticationConfiguration
