# From the repository's root: ray up deploy/launcher/aws.yaml
# Ray's security group admits SSH and the cluster's own nodes, and nothing else.
cluster_name: arcsweep
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5
provider: {type: aws, region: us-west-2, cache_stopped_nodes: false}
auth: {ssh_user: ubuntu}

available_node_types:
  head:
    resources: {CPU: 0}  # It drives, and runs no trial.
    node_config:
      <<: &machine
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        IamInstanceProfile: {Name: arcsweep}  # Yours. See docs/operate/clusters.md.
        BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 100, VolumeType: gp3}}]
      InstanceType: m6i.xlarge
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot}

head_node_type: head
file_mounts: {~/arcsweep: ., ~/.arcsweep.env: deploy/.env}
rsync_exclude: [.git, .venv]
setup_commands: [bash ~/arcsweep/deploy/launcher/node.sh install]
head_setup_commands: []
head_start_ray_commands: [bash ~/arcsweep/deploy/launcher/node.sh head]
worker_start_ray_commands: [bash ~/arcsweep/deploy/launcher/node.sh worker]
