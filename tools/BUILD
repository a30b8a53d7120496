exports_files(["python_launcher.sh.in"])
