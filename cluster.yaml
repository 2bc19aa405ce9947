# An autoscaling cluster on AWS, for `ray up cluster.yaml` from this folder. See docs/clusters.md.
# It passes Ray's schema, but it has not been launched on a cloud.
cluster_name: hab-ray
max_workers: 6
upscaling_speed: 4.0
idle_timeout_minutes: 5
auth_mode: token

# With no security group named, Ray makes one that opens port 22 to the outside and nothing else.
provider:
  type: aws
  region: ap-northeast-2
  # These two zones have every instance type below.
  availability_zone: ap-northeast-2a,ap-northeast-2c
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: hab_ray
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # The head runs the driver. With no CPU to offer, it is given no trial or fit.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # Ubuntu 22.04 with Docker and NVIDIA's driver. Ray's default image is Ubuntu 18.04.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}

  cpu_worker:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config:
      InstanceType: c6i.4xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      # Work that is lost with a reclaimed node is done again elsewhere.
      InstanceMarketOptions: {MarketType: spot}

  gpu_worker:
    min_workers: 0
    max_workers: 2
    # Its four CPUs are kept from the boosters, to feed the four networks that share its GPU.
    resources: {CPU: 0, GPU: 1}
    node_config:
      InstanceType: g4dn.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu
    worker_setup_commands:
      - pip install -c ~/hab-ray/constraints.txt ~/hab-ray

file_mounts:
  ~/hab-ray/hab_ray: ./hab_ray
  ~/hab-ray/pyproject.toml: ./pyproject.toml
  ~/hab-ray/constraints.txt: ./constraints.txt
  ~/hab-ray/README.md: ./README.md
rsync_exclude: ["**/__pycache__"]

initialization_commands: []
# Empty, because Ray's default would install its nightly build.
setup_commands: []
head_setup_commands:
  - &cpu_torch pip install -c ~/hab-ray/constraints.txt --no-deps torch --index-url https://download.pytorch.org/whl/cpu
  - pip install -c ~/hab-ray/constraints.txt ~/hab-ray boto3
worker_setup_commands:
  - *cpu_torch
  - pip install -c ~/hab-ray/constraints.txt ~/hab-ray

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
