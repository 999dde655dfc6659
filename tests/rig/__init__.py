"""What tests, benchmarks and the evidence recorder stand on: throwaway homes, real clients, a real systemd."""
