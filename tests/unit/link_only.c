/* The entry point of the programs that prove each layer links without the layers above it. */
int main(void)
{
    return 0;
}
