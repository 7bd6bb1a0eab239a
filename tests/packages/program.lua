local answer = 41
print("the answer is " .. answer) -- @print
