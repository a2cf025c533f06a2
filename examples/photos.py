"""Trains ResNet-50 on made-up photos. Its argument is the number of the data loader's workers."""

import sys

import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision import models, transforms

augment = transforms.Compose([transforms.RandomResizedCrop(224), transforms.PILToTensor()])


class Photos:
    photo = Image.effect_noise((640, 480), 50).convert("RGB")

    def __len__(self) -> int:
        return 64 * 60

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return augment(self.photo), index % 1000


workers = int(sys.argv[1]) if len(sys.argv) > 1 else 0
model = models.resnet50().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for images, labels in DataLoader(Photos(), batch_size=64, num_workers=workers, pin_memory=True):
    outputs = model(images.cuda(non_blocking=True) / 255)
    loss = torch.nn.functional.cross_entropy(outputs, labels.cuda(non_blocking=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
