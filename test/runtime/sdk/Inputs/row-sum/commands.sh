set -e
cslc --arch=wse3 layout.csl --fabric-dims=11,3 --fabric-offsets=4,1 \
     --params=width:4,length:3 --memcpy --channels=1 -o out
cs_python run.py
