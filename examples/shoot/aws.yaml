# Two zones on AWS, hibernated at night. The VPC's subnets are generated.
apiVersion: clusters.m.crossplane.io/v1alpha1
kind: Shoot
metadata:
  name: aws-dev
  namespace: default
spec:
  forProvider:
    region: eu-west-1
    cloudProfile: {name: aws}
    credentialsBindingName: aws
    purpose: development
    kubernetes:
      version: "1.34"
      allowPrivilegedContainers: false
    networking: {type: calico, nodes: 10.250.0.0/16}
    provider:
      type: aws
      workers:
      - name: cpu
        minimum: 2
        maximum: 4
        zones: [eu-west-1a, eu-west-1b]
        machine: {type: m5.large, image: {name: gardenlinux}}
        volume: {type: gp3, size: 50Gi}
    hibernation:
      schedules:
      - {start: "0 20 * * 1-5", end: "0 7 * * 1-5", location: Europe/Berlin}
  writeConnectionSecretToRef: {name: aws-dev}
